"""What the SDK raises."""

import json


class ClientError(Exception):
    """A call that could not be made, and the base of the other errors."""


class Unreachable(ClientError):
    """No server answered. A write that ends this way may or may not have been committed."""


class ServerError(ClientError):
    """The server refused. `code` is a stable word for programs."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(status, code, message)
        self.status, self.code, self.message = status, code, message

    def __str__(self) -> str:
        return self.message


def refusal(url: str, status: int, body: bytes) -> ServerError:
    """The error that an HTTP reply stands for, also when it came from a proxy or another program."""
    try:
        error = json.loads(body)["error"]
        code, message = error["code"], error["message"]
    except (ValueError, LookupError, TypeError):
        code, message = "unexpected_reply", f"{url} gave a reply that is not Milepost's (HTTP {status}). Check the URL."
    if status == 401:
        code, message = "unauthenticated", f"{url} wants a valid token. Set MILEPOST_TOKEN to one."
    return ServerError(status, code, message)


def no_answer(url: str, reason: Exception) -> Unreachable:
    fix = "Start a server with `milepost serve`, or set MILEPOST_URL."
    return Unreachable(f"No answer from {url}: {str(reason).rstrip('.') or type(reason).__name__}. {fix}")
