"""Writes a GGUF model of 100 kB that gives one fixed reply to any prompt.

Its one layer is all zeros, so the next token depends only on the last: the reply, which is a
single token, follows any other, and the end of the text follows the reply.
"""

import json
import struct

WIDTH = 32
END = "<|im_end|>"
TEMPLATE = r"""
{%- for tool in tools or [] %}{{ '<|im_start|>system\n' + tool | tojson + '<|im_end|>\n' }}
{%- endfor %}
{%- for message in messages %}{{ '<|im_start|>' + message.role + '\n' + (message.content or '') }}
  {%- for call in message.tool_calls or [] %}
    {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
    {{- call.function.arguments | tojson + '}\n</tool_call>\n' }}
  {%- endfor %}{{ '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"""
TYPE_IDS = {int: 4, float: 6, str: 8, list: 9}
UNKNOWN, CONTROL, BYTE, NORMAL = 2, 3, 6, 1


def tool_call(name, /, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>\n"


def write_model(path, reply):
    tokens = {"<unk>": UNKNOWN, "<s>": CONTROL, END: CONTROL}
    tokens |= {f"<0x{byte:02X}>": BYTE for byte in range(256)}
    tokens |= {"▁": NORMAL, (answer := reply.replace(" ", "▁")): NORMAL}
    metadata = {
        "general.architecture": "llama",
        "llama.context_length": 65_536,
        "llama.embedding_length": WIDTH,
        "llama.feed_forward_length": WIDTH,
        "llama.block_count": 1,
        "llama.attention.head_count": 1,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": list(tokens),
        "tokenizer.chat_template": TEMPLATE,
    }
    any_token, the_reply, nothing = _unit(0), _unit(1), [0.0] * WIDTH
    tensors = {
        "token_embd": [the_reply if token == answer else any_token for token in tokens],
        "output": [{answer: any_token, END: the_reply}.get(token, nothing) for token in tokens],
    }
    tensors |= dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), ([9.0] * WIDTH,))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        tensors[f"blk.0.{name}"] = [nothing] * WIDTH

    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(metadata) + 1)
    for key, value in metadata.items():
        head += _packed(key) + _packed(TYPE_IDS[type(value)]) + _packed(value)
    head += _packed("tokenizer.ggml.token_type")  # the only signed integers
    head += struct.pack(f"<IIQ{len(tokens)}i", 9, 5, len(tokens), *tokens.values())
    data = b""
    for name, rows in tensors.items():
        head += _packed(f"{name}.weight") + struct.pack("<IQQIQ", 2, WIDTH, len(rows), 0, len(data))
        data += b"".join(struct.pack(f"<{WIDTH}f", *row) for row in rows)
    path.write_bytes(head + bytes(-len(head) % 32) + data)
    return path


def _unit(axis):
    return [float(index == axis) for index in range(WIDTH)]


def _packed(value):
    match value:
        case str():
            return struct.pack("<Q", len(value.encode())) + value.encode()
        case list():
            head = struct.pack("<IQ", TYPE_IDS[type(value[0])], len(value))
            return head + b"".join(map(_packed, value))
    return struct.pack("<f" if isinstance(value, float) else "<I", value)
