import asyncio
from concurrent.futures import ThreadPoolExecutor

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from spanscope.app.batching import RunBatchingMiddleware


def build_message(**fields):
    return {"type": "websocket.send", "bytes": ForwardMsg(**fields).SerializeToString()}


NEW_SESSION = build_message(new_session={})
RUNNING = build_message(session_status_changed={"script_is_running": True})
FINISHED = build_message(session_status_changed={"script_is_running": False})
DELTAS = [build_message(hash=str(index), delta={}) for index in range(2)]
CLOSE = {"type": "websocket.close"}


def count_sent_messages(messages, max_delay_seconds):
    """Send `messages` through the middleware. Return how many have passed it after each one."""
    sent, counts = [], []

    async def send(message):
        sent.append(message)

    async def app(_scope, _receive, buffered_send):
        for message in messages:
            await buffered_send(message)
            for _ in range(3):  # Lets a timer of 0 seconds expire.
                await asyncio.sleep(0)
            counts.append(len(sent))

    middleware = RunBatchingMiddleware(app, max_delay_seconds)
    with ThreadPoolExecutor(1) as executor:  # Playwright's event loop may be running on this thread.
        executor.submit(asyncio.run, middleware({"type": "websocket"}, None, send)).result()
    assert sent == messages
    return counts


def test_middleware_buffers_elements_until_run_ends():
    messages = [NEW_SESSION, RUNNING, *DELTAS, FINISHED, DELTAS[0]]
    assert count_sent_messages(messages, max_delay_seconds=60) == [0, 2, 2, 2, 5, 6]


def test_middleware_streams_after_max_delay():
    assert count_sent_messages([NEW_SESSION, RUNNING, *DELTAS, FINISHED], max_delay_seconds=0) == [1, 2, 3, 4, 5]


def test_middleware_flushes_before_close():
    assert count_sent_messages([NEW_SESSION, DELTAS[0], CLOSE], max_delay_seconds=60) == [0, 0, 3]
