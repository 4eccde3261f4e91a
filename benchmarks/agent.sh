#!/bin/sh
# The cheapest agent that sdd accepts: `agent.sh [SECONDS]`. Implementers take that long.
read -r request
case $request in
*'"role": "implementer"'*)
    task=${request#*'"task": "'}
    [ -z "$1" ] || sleep "$1"
    echo done >"task-${task%%\"*}.txt"
    result='{"status": "DONE", "summary": "Done."}' ;;
*) result='{"spec_compliant": true, "quality_approved": true, "findings": []}' ;;
esac
echo "{\"result\": $result, \"usage\": {\"cost_usd\": 0}}"
