"""The second demo's task: a command to a home assistant becomes a call of one of its tools.

The wording comes from templates. Names, titles and many rooms are invented for each row, so a model
has to copy them, while it has to work out enums and booleans from the wording.
"""

import json
import random
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from pipeline.synthetic import details

_SLOT = re.compile(r"\{(\w+)\}")
_OPTIONAL = re.compile(r"\[([^\]]*)\]")
_CHOICE = re.compile(r"\(([^()]*)\)")


class _Argument(NamedTuple):
    schema: dict[str, Any]
    draw: Callable[[random.Random], tuple[str, Any]]
    """How it is said, and its value."""


class _Tool(NamedTuple):
    description: str
    required: Mapping[str, _Argument]
    optional: Mapping[str, _Argument]
    wordings: tuple[str, ...]
    """With `{argument}`, `[what may be left out]` and `(this|that)`."""


def _choose(draw: random.Random, template: str) -> str:
    template = _OPTIONAL.sub(lambda match: match[1] * (draw.random() < 0.5), template)
    while _CHOICE.search(template):
        template = _CHOICE.sub(lambda match: draw.choice(match[1].split("|")), template)
    return template


def _text(template: str) -> Callable[[random.Random], str]:
    invented = {
        "first": details.first_name,
        "person": details.person,
        "company": details.company,
        "town": details.town,
        "word": lambda draw: details.first_name(draw).lower(),
        "clock": details.clock,
        "number": lambda draw: str(draw.randint(2, 99)),
    }
    return lambda draw: _SLOT.sub(lambda match: invented[match[1]](draw), _choose(draw, template))


def _copied(template: str) -> _Argument:
    make = _text(template)
    return _Argument({"type": "string", "x-copied": True}, lambda draw: (make(draw),) * 2)


def _several(template: str) -> _Argument:
    def draw_items(draw: random.Random) -> tuple[str, list[str]]:
        items = list(dict.fromkeys(_text(template)(draw) for _ in range(draw.randint(1, 3))))
        return " and ".join(filter(None, (", ".join(items[:-1]), items[-1]))), items

    schema = {"type": "array", "items": _copied(template).schema, "minItems": 1}
    return _Argument(schema, draw_items)


def _number(kind: str, make: Callable[[random.Random], float]) -> _Argument:
    return _Argument(
        {"type": kind, "x-copied": True}, lambda draw: (str(value := make(draw)), value)
    )


def _one_of(wordings: Mapping[Any, str]) -> _Argument:
    def draw_value(draw: random.Random) -> tuple[str, Any]:
        value = draw.choice(list(wordings))
        return _choose(draw, f"({wordings[value]})"), value

    is_boolean = all(isinstance(value, bool) for value in wordings)
    schema = {"type": "boolean"} if is_boolean else {"type": "string", "enum": list(wordings)}
    return _Argument(schema, draw_value)


_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NAME = "({first}|{first}|{person}|Mum|Dr {first})"
_ROOM = _copied("(kitchen|living room|bedroom|hall|office|garage|{word}|{word}|{word} room)")
_TIME = _copied("({clock}|{clock}|(5|6|7|8|9|10|11)(|:15|:30|:45)( am| pm|am|pm)|noon|midnight)")
_FOOD = "(milk|eggs|rice|bread|olive oil|green tea|{word}|{word}|{word}|{word} (sauce|beans|soap))"

_TOOLS = {
    "set_light": _Tool(
        "Switch the light in a room.",
        {
            "room": _ROOM,
            "state": _one_of(
                {
                    "on": "turn on|switch on|put on|I need|give me",
                    "off": "turn off|switch off|kill|cut|put out",
                }
            ),
        },
        {},
        ("{state} the (light|lights|lamp) in the {room}", "{state} the {room} (light|lights|lamp)"),
    ),
    "set_temperature": _Tool(
        "Set the thermostat.",
        {"degrees": _number("number", lambda d: d.randint(12, 80) + d.choice((0, 0, 0, 0.5)))},
        {
            "unit": _one_of({"celsius": "Celsius|C|centigrade", "fahrenheit": "Fahrenheit|F"}),
            "room": _ROOM,
        },
        (
            "(set|change|turn|put) the (heating|thermostat|temperature)[ in the {room}] to "
            "{degrees}[ degrees][ {unit}]",
            "(make it|I'd like it at|keep it at) {degrees} degrees[ {unit}][ in the {room}]",
            "(heat|cool|warm) the {room} to {degrees}[ degrees][ {unit}]",
        ),
    ),
    "lock_door": _Tool(
        "Lock or unlock a door.",
        {
            "door": _one_of(
                {"front": "front|main|street", "back": "back|rear|garden", "garage": "garage"}
            ),
            "locked": _one_of({True: "lock|bolt|secure|lock up", False: "unlock|open|open up"}),
        },
        {},
        ("{locked} the {door} door", "{locked} the {door} (door|entrance) (now|again|for me)"),
    ),
    "set_timer": _Tool(
        "Start a countdown.",
        {"minutes": _number("integer", lambda draw: draw.randint(1, draw.choice((20, 240))))},
        {"label": _copied(f"({_FOOD}|pasta|laundry|oven)")},
        (
            "(set|start|I need) a timer for {minutes} (minutes|min)[ for the {label}]",
            "(set|start) a {minutes} minute[ {label}] timer",
            "(count down|time|give me) {minutes} minutes[ for the {label}]",
        ),
    ),
    "set_alarm": _Tool(
        "Set an alarm.",
        {"time": _TIME},
        {
            "repeat": _one_of(
                {
                    "daily": "every day|daily|each morning|all week",
                    "weekdays": "on weekdays|on work days|from Monday to Friday",
                    "weekends": "at weekends|on the weekend|on Saturdays and Sundays",
                }
            )
        },
        (
            "(wake me|wake me up|get me up) at {time}[ {repeat}]",
            "(set|I need|put on) an alarm for {time}[ {repeat}]",
            "[{repeat}, ](ring|sound) the alarm at {time}",
        ),
    ),
    "add_event": _Tool(
        "Put an event in the calendar.",
        {
            "title": _copied(
                "(lunch|dinner|yoga|dentist|team meeting|{word}|{word} class|{company} review|"
                "trip to {town}|{first}'s birthday)"
            ),
            "day": _one_of({day: f"{day.title()}|{day}|{day[:3].title()}" for day in _DAYS}),
        },
        {"time": _TIME, "guests": _several(_NAME)},
        (
            "(schedule|book|plan) {title}[ with {guests}] (on|for) {day}[ at {time}]",
            "(put {title} in|add {title} to) my calendar for {day}[ at {time}][ with {guests}]",
            "on {day}[ at {time}] I have {title}[ with {guests}]",
        ),
    ),
    "send_message": _Tool(
        "Send a text message.",
        {
            "to": _copied(_NAME),
            "text": _copied(
                "((I|we) will be (home|late|in {town})[ at {clock}]|the {word} is (here|ready|"
                "broken|in the car)|{first} (called|says hello|is running late|has the keys)|"
                'the password is "{word}{number}"|dinner is ready|bus {number} is (late|cancelled)|'
                "(bring|do not forget|I found) the {word}|see you (soon|tomorrow|in {town}))"
            ),
        },
        {"urgent": _one_of({True: "urgently|right away|at once"})},
        (
            "[{urgent} ](tell|text|message) {to} that {text}",
            "send[ a message to] {to}[ {urgent}]: {text}",
            "let {to} know[ {urgent}] that {text}",
        ),
    ),
    "play_music": _Tool(
        "Play an artist's music.",
        {"artist": _copied("({person}|{first}|The {first}s|DJ {first}|{first} {number})")},
        {
            "room": _ROOM,
            "shuffle": _one_of({True: "on shuffle|shuffled|in random order", False: "in order"}),
        },
        (
            "(play|put on)[ (some|songs by|something by|music by)] {artist}[ in the {room}]"
            "[ {shuffle}]",
            "I (want|would like) to (hear|listen to) {artist}[ {shuffle}][ in the {room}]",
        ),
    ),
    "add_to_shopping_list": _Tool(
        "Add to the shopping list.",
        {"items": _several(_FOOD)},
        {},
        (
            "(add {items} to|put {items} on) (the|my) (shopping |grocery |)list",
            "we (need|are out of|have run out of) {items}",
            "(remember|remind me) to buy {items}",
        ),
    ),
}
_FRAME = "(||||please |hey, |ok |Hi, ){command}(||||.|.|!| please|, thanks)"


def home_commands(draw: random.Random) -> Iterator[dict[str, str]]:
    """Yield commands without end."""
    while True:
        name, tool = draw.choice(list(_TOOLS.items()))
        template = _choose(draw, _FRAME.replace("{command}", draw.choice(tool.wordings)))
        arguments = {**tool.required, **tool.optional}
        drawn = {key: arguments[key].draw(draw) for key in _SLOT.findall(template)}
        source = template.format(**{key: said for key, (said, _) in drawn.items()})
        if template[0] != "{" and draw.random() < 0.5:
            source = source[0].upper() + source[1:]
        call = {"name": name, "arguments": {key: value for key, (_, value) in drawn.items()}}
        yield {"source": source, "target": json.dumps(call, ensure_ascii=False), "type": name}


def tools() -> list[dict[str, Any]]:
    """The tools in OpenAI's form, as `--schema` takes them."""
    return [
        {
            "type": "function",
            "function": {
                "name": name,
                "description": tool.description,
                "parameters": {
                    "type": "object",
                    "properties": {
                        key: argument.schema
                        for key, argument in {**tool.required, **tool.optional}.items()
                    },
                    "required": list(tool.required),
                    "additionalProperties": False,
                },
            },
        }
        for name, tool in _TOOLS.items()
    ]
