"""A serial console behind Proxmox's terminal proxy, over a WebSocket."""

import base64
import hashlib
from io import BufferedIOBase

from stand_in import Reply, Request

# From RFC 6455.
HANDSHAKE = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
BINARY_FRAME = 0x82
PIECE = 50


def accept(request: Request, login: str, output: str) -> Reply:
    def talk(incoming: BufferedIOBase, outgoing: BufferedIOBase) -> None:
        head = incoming.read(6)
        mask, masked = head[2:], incoming.read(head[1] & 0x7F) if head else b""
        if bytes(byte ^ mask[n % 4] for n, byte in enumerate(masked)) != login.encode():
            return
        data = b"OK" + output.encode()
        for start in range(0, len(data), PIECE):
            piece = data[start : start + PIECE]
            outgoing.write(bytes([BINARY_FRAME, len(piece)]) + piece)
        incoming.read()

    proof = hashlib.sha1((request.headers["sec-websocket-key"] + HANDSHAKE).encode()).digest()
    headers = {
        "upgrade": "websocket",
        "connection": "upgrade",
        "sec-websocket-accept": base64.b64encode(proof).decode(),
    }
    return Reply(101, "", headers=headers, then=talk)
