"""ONNX models of f32 vectors, written without the package onnx, so that a name may be any bytes."""


def varint(number):
    low, high = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + varint(high) if high else bytes([low])


def message(*fields):
    """Each field is a number of onnx.proto, with an integer or bytes."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def chain(steps, size=4, first=b"x"):
    """Each step is an operator of one input, and a name for its node and its output."""

    def value(name):
        tensor = message((1, 1), (2, message((1, message((1, size))))))
        return message((1, name), (2, message((1, tensor))))

    nodes, last = [], first
    for operator, name in steps:
        nodes.append((1, message((1, last), (2, name), (3, name), (4, operator.encode()))))
        last = name
    graph = message(*nodes, (11, value(first)), (12, value(last)))
    return message((1, 10), (8, message((2, 18))), (7, graph))
