"""Why a hub dataset could not be fetched, and the cure."""

from huggingface_hub import errors

from roleprobe.questions.settings import Source

LOG_IN = "log in with `hf auth login` or set HF_TOKEN"
BY_STATUS = {
    401: "the hub did not accept your token, or had none. If the name is spelt right, "
    f"{LOG_IN}, with a token that is still valid",
    403: "access is forbidden. Use a token that may read it (a fine-grained one needs that "
    "permission), or ask whoever runs your proxy",
    429: "the hub's rate limit was reached. Wait a few minutes and run again. The limit is higher "
    f"once you {LOG_IN}",
}


def explained(error: BaseException, source: Source) -> str:
    dataset = source.source
    # The client wraps what the hub said in errors about its cache.
    causes = [error]
    while causes[-1].__cause__ is not None:
        causes.append(causes[-1].__cause__)

    def among_causes(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    if among_causes(errors.GatedRepoError):
        return (
            f"The dataset {dataset} is gated. Accept its terms at "
            f"https://huggingface.co/datasets/{dataset}, then {LOG_IN}."
        )
    if among_causes(errors.RevisionNotFoundError):
        return f"The dataset {dataset} has no revision {source.revision}. Correct `revision`."
    if among_causes(errors.DisabledRepoError):
        return f"The hub has disabled the dataset {dataset}. Point `source` at a copy."
    refusal = next((cause for cause in causes if isinstance(cause, errors.HfHubHTTPError)), None)
    if among_causes(errors.RepositoryNotFoundError, errors.HFValidationError):
        is_unauthorised = refusal is not None and refusal.response.status_code == 401
        return (
            f"{dataset} is neither a path here nor a dataset on the hub"
            f"{' that you may see (HTTP 401)' * is_unauthorised}. Check its spelling. "
            f"If it is private, {LOG_IN}, with a token that is still valid."
        )
    if refusal is not None:
        status = refusal.response.status_code
        cause = BY_STATUS.get(status, "the hub failed. Try again later")
        said = f" The hub said: {refusal.server_message[:200]}" if refusal.server_message else ""
        return f"The dataset {dataset} could not be fetched (HTTP {status}): {cause}.{said}"
    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
        return (
            f"The dataset {dataset} could not be stored in the Hugging Face cache ({error}). "
            "Set HF_HOME to a folder that you can write to, with room."
        )
    reason = (str(error.__cause__ or error).strip() or type(error).__name__).splitlines()[0]
    return (
        f"The dataset {dataset} is not in the cache, and the hub cannot be reached ({reason}). "
        "Run `roleprobe questions` on it once from a machine with a connection and the same "
        "HF_HOME, or point `source` at a downloaded copy. `facts` needs no download."
    )
