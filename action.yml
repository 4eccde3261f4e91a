name: sdd
description: Run a Markdown plan under a budget, keep the run for the next job, and open its pull request.

inputs:
  plan:
    description: The plan's path in the repository.
    required: true
  budget:
    description: The dollars that the whole run may spend, over all its jobs.
    required: true
  passphrase:
    description: A secret that encrypts the saved run, which holds prompts and transcripts.
    required: true
  answer:
    description: Your answer to the question at which the run paused.
    default: ""
  title:
    description: The pull request's title. By default it comes from the plan.
    default: ""
  minutes:
    description: Stop and save the run after this long. Keep it under the job's time limit.
    default: "330"
  extras:
    description: The extras of sdd to install, separated by commas, such as claude.
    default: ""
  token:
    description: Saves the run and opens the pull request. It is not given to the run.
    default: ${{ github.token }}
  job_token:
    description: Saves the run if `token` is an App's, which lasts only an hour.
    default: ${{ github.token }}

outputs:
  state:
    description: complete, failed, paused or interrupted.
    value: ${{ steps.finish.outputs.state }}
  cost-usd:
    description: What the run has spent, over all its jobs.
    value: ${{ steps.finish.outputs.cost-usd }}
  pull-request:
    description: The pull request's URL, if there is one.
    value: ${{ steps.finish.outputs.pull-request }}

# Inputs reach a script only as variables. The step that runs agents is given no secret.
runs:
  using: composite
  steps:
    - id: sandbox
      name: Set up the sandbox
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/integrations/github/sandbox.sh"
    - id: install
      name: Install sdd
      shell: bash
      env:
        INPUT_EXTRAS: ${{ inputs.extras }}
      run: bash "$GITHUB_ACTION_PATH/integrations/github/install.sh"
    - id: restore
      name: Restore the run
      shell: bash
      env:
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_PASSPHRASE: ${{ inputs.passphrase }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_JOB_TOKEN: ${{ inputs.job_token }}
      run: exec "$RUNNER_TEMP/sdd/bin/python" -I -X utf8 -m sdd.integrations.action restore
    - id: run
      name: Run the plan
      shell: bash
      env:
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_ANSWER: ${{ inputs.answer }}
        INPUT_MINUTES: ${{ inputs.minutes }}
      run: exec "$RUNNER_TEMP/sdd/bin/python" -I -X utf8 -m sdd.integrations.action run
    - id: finish
      name: Save the run and open its pull request
      if: always() && steps.restore.outcome == 'success'
      shell: bash
      env:
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_PASSPHRASE: ${{ inputs.passphrase }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_JOB_TOKEN: ${{ inputs.job_token }}
        INPUT_TITLE: ${{ inputs.title }}
      run: exec "$RUNNER_TEMP/sdd/bin/python" -I -X utf8 -m sdd.integrations.action finish
