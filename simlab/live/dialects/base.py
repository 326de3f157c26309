"""The step that every dialect starts with: from bytes to a request, or to the provider's 400."""

from abc import ABC, abstractmethod

from simlab.live.chat import ChatRequest, InvalidRequestError, Recall
from simlab.live.dialects.fields import BadRequestError, Json, load_body
from simlab.live.exchange import HttpRequest, HttpResponse


class JsonDialect(ABC):
    def parse(self, request: HttpRequest, recall: Recall) -> ChatRequest:
        body: Json = {}
        try:
            body = load_body(request.body)
            return self.read(request, body, recall)
        except BadRequestError as error:
            raise InvalidRequestError(error.message, self.reject(body, error)) from None

    @abstractmethod
    def read(self, request: HttpRequest, body: Json, recall: Recall) -> ChatRequest:
        """Raises BadRequestError."""

    @abstractmethod
    def reject(self, body: Json, error: BadRequestError) -> HttpResponse:
        """`body` is empty if it could not be read."""
