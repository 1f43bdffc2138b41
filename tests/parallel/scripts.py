"""A model that plays several conversations at once, each by the words of its prompt."""

import threading

from tests.support.model_server import Say


class Scripts:
    """`scripts["words"]` are the replies for the conversation whose prompt has those words."""

    def __init__(self, server):
        self.scripts, self.requests, self._lock = {}, {}, threading.Lock()
        server.otherwise = self

    def __setitem__(self, words, replies):
        self.scripts[words], self.requests[words] = list(replies), []

    def __call__(self, request):
        said = "\n".join(str(message["content"]) for message in request.messages if message["role"] == "user")
        with self._lock:
            words = max((words for words in self.scripts if words in said), key=said.rfind)
            self.requests[words].append(request)
            reply = self.scripts[words].pop(0) if self.scripts[words] else "Done."
        return reply(request) if callable(reply) else reply


def delegating(*tasks, **more):
    return Say(calls=[("delegate", {"task": task, **more}) for task in tasks])


def when(condition, reply):
    """A reply that waits for an event or a barrier."""
    return lambda request: (condition.wait(20), reply)[1]
