"""CUDA's streams at their laziest: work runs only when the host waits for something that needs it.

A missing wait, or work on the wrong stream, then gives a wrong answer every time.
"""

from dataclasses import dataclass, field

NULL_HANDLES = (0, 1)  # The default stream, and cudaStreamLegacy.


@dataclass(eq=False)
class Task:
    work: object
    after: list
    done: bool = False


@dataclass(eq=False)
class Stream:
    device: int
    is_null: bool = False
    blocking: bool = True  # Takes turns with its device's null stream.
    last: Task | None = None
    captured: list | None = None


@dataclass
class Timeline:
    streams: list = field(default_factory=list)
    pending: list = field(default_factory=list)

    def new_stream(self, device, **kind):
        self.streams.append(Stream(device, **kind))
        return self.streams[-1]

    def submit(self, stream, work=None, after=None):
        if stream.captured is not None:
            stream.captured.append(work)
            return None
        before = [other.last for other in self.streams if _ordered(stream, other)]
        stream.last = Task(work, [after, *before])
        self.pending.append(stream.last)
        return stream.last

    def wait(self, *tasks):
        needed = set(tasks)
        for task in reversed(self.pending):
            if task in needed:
                needed.update(task.after)
        due = [task for task in self.pending if task in needed]
        self.pending = [task for task in self.pending if task not in needed]
        for task in due:
            work, task.work, task.after, task.done = task.work, None, [], True
            if work:
                work()


def _ordered(stream, other):
    if stream is other:
        return True
    in_turns = stream.blocking and other.blocking and (stream.is_null or other.is_null)
    return in_turns and stream.device == other.device
