"""Your own protocol on a bad radio: stop-and-wait carries a text over a link that loses 30% of its packets."""

import asyncio
import contextlib

import beliefgate


async def acknowledge(radio: beliefgate.Radio, words: dict[int, str]) -> None:
    while True:
        _, packet = await radio.receive()
        words[packet[0]] = packet[1:].decode()
        radio.send(packet[:1], kind="ack")


async def main() -> None:
    network = beliefgate.Network({"agents": 2, "link": {"mean_gap": 0, "netem": "loss 30% delay 10ms 5ms"}})
    words: dict[int, str] = {}
    async with network, network.radio(0) as sender, network.radio(1) as receiver:
        listener = asyncio.create_task(acknowledge(receiver, words))
        await sender.linked()
        for number, word in enumerate(["every", "word", "gets", "through", "in", "the", "end"]):
            ack = None
            while ack != bytes([number]):
                sender.send(bytes([number]) + word.encode())
                with contextlib.suppress(TimeoutError):
                    _, ack = await asyncio.wait_for(sender.receive(), 0.1)
        listener.cancel()
    print(*words.values(), network.ledger["radio_bytes_by_kind"], network.ledger["dropped"])


asyncio.run(main())
