"""The floor: a QML list that gains a row for each WebSocket message. Prints as probe.py does."""

import asyncio
import time

import qasync
from PySide6.QtGui import QGuiApplication
from PySide6.QtQml import QQmlApplicationEngine
from PySide6.QtQuick import QQuickWindow  # noqa: F401 - makes the root object one
from websockets.asyncio.server import serve

QML = b"""
import QtQuick
Window {
    width: 1200; height: 780; visible: true
    function add(text) { if (rows.count > 20) rows.clear(); rows.append({text: text}) }
    ListView {
        anchors.fill: parent
        model: ListModel { id: rows }
        delegate: Text { text: model.text }
    }
}
"""
application = QGuiApplication([])
engine = QQmlApplicationEngine()
engine.loadData(QML)
window = engine.rootObjects()[0]
arrived = []


def on_frame():
    if arrived:
        arrived.clear()
        print(time.monotonic(), flush=True)


async def receive(connection):
    async for message in connection:
        arrived.append(message)
        window.add(message)


async def main():
    async with serve(receive, "127.0.0.1", 0) as server:
        print(server.sockets[0].getsockname()[1], flush=True)
        await asyncio.Future()


window.frameSwapped.connect(on_frame)
asyncio.set_event_loop(loop := qasync.QEventLoop(application))
loop.run_until_complete(main())
