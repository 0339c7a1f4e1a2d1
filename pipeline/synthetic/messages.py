"""The demo's task: a message to a help desk, in English or Chinese, becomes a line to act on.

The wording comes from templates. The details are invented afresh for every row, so a model can
only get them right by copying, and must tell them from those of the greeting and the signature.
"""

import random
import string
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from pipeline.synthetic import details

Field = Callable[[random.Random], str]


@dataclass(frozen=True)
class _Language:
    space: str
    fields: Mapping[str, Field]
    openings: tuple[str, ...]
    asides: tuple[str, ...]
    closings: tuple[str, ...]
    requests: Mapping[str, tuple[str, ...]]
    """For each type of request, its line and then the ways of asking for it."""


def _one_of(words: str) -> Field:
    return lambda draw: draw.choice(words.split())


_FIELDS: dict[str, Field] = {
    "agent": details.first_name,
    "sender": details.first_name,
    "name": details.person,
    "company": details.company,
    "town": details.town,
    "product": details.product,
    "code": details.code,
    "ticket": details.code,
    "email": details.email,
    "amount": details.amount,
    "time": details.clock,
    "day": _one_of("Monday Tuesday Wednesday Thursday Friday Saturday"),
}

_ENGLISH = _Language(
    space=" ",
    fields=_FIELDS,
    openings=("", "", "Hi,", "Hello,", "Hi {agent},", "Dear {agent},", "Good morning,"),
    asides=("", "", "", "It's urgent.", "Sorry for the trouble.", "My ticket is {ticket}."),
    closings=("", "", "Thanks!", "Thank you.", "Thanks, {sender}", "Regards, {sender}"),
    requests={
        "refund": (
            "Refund {amount} to {name} for order {code}",
            "this is {name}. I was charged {amount} twice for order {code}.",
            "order {code} never arrived, so {name} would like the {amount} back.",
            "please return the {amount} that {name} paid for order {code}.",
            "my name is {name} and I sent order {code} back. Where is my {amount}?",
        ),
        "invoice": (
            "Send invoice {code} to {email}",
            "could you send a copy of invoice {code} to {email}?",
            "our accounts team at {company} can't find invoice {code}. Their address is {email}.",
            "please use {email} for invoice {code}, as the last one bounced.",
        ),
        "payment": (
            "Record {amount} from {company} against {code}",
            "{company} has paid {amount} today, with the reference {code}.",
            "we wired {amount} for invoice {code} on {day}, on behalf of {company}.",
            "invoice {code} is settled: {name} at {company} sent {amount}.",
        ),
        "call": (
            "Call {name} on {day} at {time}",
            "{name} from {company} asked for a call back on {day} at {time}.",
            "could someone ring {name}? {time} on {day} would suit.",
            "I'm {name}, and I'm free to talk on {day} from {time}.",
        ),
        "address": (
            "Change {name}'s e-mail to {email}",
            "it's {name} here. My new address is {email}.",
            "from now on, please write to {email} to reach {name}.",
            "{name} has left {company} and now uses {email}.",
        ),
        "delivery": (
            "Redirect parcel {code} to {name} in {town}",
            "I've moved to {town}, so parcel {code} should go there. The name is {name}.",
            "can parcel {code} go to {name} in {town} instead?",
            "{name} will be in {town} next week and needs parcel {code} there.",
        ),
        "repair": (
            "Replace {product} (serial {code}) for {name}",
            "my {product} won't turn on. The serial number is {code} and I'm {name}.",
            "{name} got a cracked {product} on {day}, serial {code}.",
            "unit {code}, the {product} that {name} bought, keeps overheating.",
        ),
        "cancel": (
            "Cancel booking {code} and tell {email}",
            "we can't come to {town} after all. Please drop booking {code} and confirm to {email}.",
            "I no longer need booking {code}. You can reach me at {email}.",
            "write to {email} once booking {code} has been called off.",
        ),
    },
)

_CHINESE = _Language(
    space="",
    fields={
        **_FIELDS,
        "sender": details.chinese_person,
        "name": details.chinese_person,
        "amount": details.number,
        "day": _one_of("周一 周二 周三 周四 周五 周六"),
    },
    openings=("", "", "你好，", "您好！", "客服你好，", "{agent}你好，"),
    asides=("", "", "", "比较着急。", "给您添麻烦了。", "工单号是{ticket}。"),
    closings=("", "", "谢谢！", "多谢。", "辛苦了！", "——{sender}"),
    requests={
        "refund": (
            "向{name}退款{amount}元（订单{code}）",
            "我是{name}，订单{code}被重复扣了{amount}元。",
            "订单{code}一直没到，请把{amount}元退给{name}。",
            "{name}付的{amount}元还没退回来，订单号是{code}。",
        ),
        "invoice": (
            "将发票{code}发送至{email}",
            "麻烦把发票{code}再发一份到{email}。",
            "我们财务的邮箱是{email}，他们没收到发票{code}。",
        ),
        "call": (
            "{day}{time}给{name}回电",
            "{company}的{name}希望你们{day}{time}回个电话。",
            "我叫{name}，{day}有空，{time}打给我就行。",
        ),
        "repair": (
            "为{name}更换{product}（序列号{code}）",
            "我是{name}，新买的{product}开不了机，序列号是{code}。",
            "序列号{code}的那台{product}屏幕碎了，联系人是{name}。",
        ),
    },
)

_CHINESE_SHARE = 0.25


def messages(draw: random.Random) -> Iterator[dict[str, str]]:
    """Yield messages without end."""
    while True:
        language = _CHINESE if draw.random() < _CHINESE_SHARE else _ENGLISH
        kind = draw.choice(list(language.requests))
        line, *wordings = language.requests[kind]
        opening, body = draw.choice(language.openings), draw.choice(wordings)
        if not opening:
            body = body[0].upper() + body[1:]
        parts = (opening, body, draw.choice(language.asides), draw.choice(language.closings))
        message = language.space.join(filter(None, parts))
        names = (name for _, name, _, _ in string.Formatter().parse(message) if name)
        values = {name: language.fields[name](draw) for name in names}
        yield {"source": message.format(**values), "target": line.format(**values), "type": kind}
