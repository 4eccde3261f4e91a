import pytest

from sdd.backends.server_errors import ServerError


@pytest.mark.parametrize(
    ("status", "words", "cause"),
    [
        (404, "No endpoints found that support tool use", "tools"),
        (400, "The provided model identifier is invalid", "model"),
        (500, "model file not found", "outage"),
        (400, "API key not valid", "key"),
        (413, "Request too large for gpt on tokens per min (TPM)", "size"),
        (400, "Your credit balance is too low", "credit"),
        (400, "You have reached your specified API usage limits", "credit"),
        (429, "Quota exceeded for requests, limit: 0", "credit"),
        (429, "Quota exceeded for requests, limit: 0.5", "rate"),
        (500, "the request exceeds the available context size", "context"),
        (400, "context_management: Extra inputs are not permitted", None),
        (501, "Not implemented", None),
        (400, "Output blocked by content filtering policy", "filter"),
        (400, "The prompt triggered the content management policy", "filter"),
        (503, "The content filter is unavailable", "outage"),
        (0, "This client is no longer supported for Gemini Code Assist for individuals", "key"),
    ],
)
def test_the_cause_comes_from_the_status_and_the_words(status, words, cause):
    assert ServerError(words, status).cause == cause


def test_a_hint_yields_only_to_a_more_lasting_cause():
    assert ServerError("Slow down", 429, hint="credit").cause == "credit"
    assert ServerError("insufficient_quota", hint="rate").cause == "credit"
    assert ServerError("Try later", 529, hint="history").cause == "outage"
    assert ServerError("messages.3: bad", 400, hint="history").cause == "history"


def test_a_request_that_the_server_quotes_back_names_no_cause():
    body = {"error": {"message": "Bad request.", "input": "Why is my credit balance zero?"}}
    error = ServerError(body, 400)
    assert (str(error), error.cause) == ("Bad request", None)
