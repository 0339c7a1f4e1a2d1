"""Invented names, codes, addresses and amounts, each drawn from millions of possibilities."""

# ruff: noqa: SIM905

import random
import string

_ONSETS = "b br c ch cl d dr f fl g gr h j k kr l m n p pr qu r s sh st t th tr v w y z".split()
_VOWELS = "a a e e i o o u ai ea".split()
_LINKS = "b d f g k l ll lm lv m mb n nd nn nt r rd rl rm rr rt s sk ss st t tt v x z".split()
_FIRST_ENDS = "a ah an as el en ene ette ia ian ie in ina io is ita o on or ra us ya".split()
_LAST_ENDS = (
    "ard berg by dale etti ez field ford gan ham ini ley lin man mont ner ov quist ridge sen "
    "ski son stein ton well wick wood worth"
).split()
_LAST_STARTS = ("", "", "", "", "O'", "Mc", "Mac", "De", "van ", "Al-")
_COMPANY_ENDS = (" Ltd", " GmbH", " Labs", " & Co", "Soft", "Tech", "Works")
_CODE_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ"
_HAN_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁沈"
    "姚卢姜崔钟谭陆汪范廖贾夏韦邹孟熊秦邱江尹薛段雷侯龙史陶黎贺顾毛郝龚邵"
)
_HAN_GIVEN = (
    "伟芳娜敏静丽强磊军洋勇艳杰娟涛超秀霞平刚桂英华玉萍红玲芬燕彬鹏辉斌宇浩凯健俊帆旭宁欣怡婷雪琳"
    "晨阳佳慧颖璐瑶轩涵梓睿博昊然诗琪雨萱思远嘉懿泽楷瑞霖皓铭锦煜昕彤菲蕾薇岚峰松柏楠桐枫澜清淑贤"
    "德志诚毅恒坤鑫淼焱垚翔鸿骏麟珊珂琦瑜璇瑾曦晗朗舒悦恬宸逸卓群荣盛冬春秋海波亮兰梅竹菊莲蓉"
)


def first_name(draw: random.Random) -> str:
    return (
        _stem(draw) + draw.choice(_VOWELS[:7]) + draw.choice("lmnrstv") + draw.choice(_FIRST_ENDS)
    )


def last_name(draw: random.Random) -> str:
    """Such as Tandiford, O'Brellason or McKirrowell."""
    return draw.choice(_LAST_STARTS) + _surname(draw)


def person(draw: random.Random) -> str:
    return f"{first_name(draw)} {last_name(draw)}"


def chinese_person(draw: random.Random) -> str:
    """A name in Han characters, or now and then a foreign one."""
    if draw.random() < 0.25:
        return last_name(draw)
    return draw.choice(_HAN_SURNAMES) + "".join(draw.sample(_HAN_GIVEN, 2))


def company(draw: random.Random) -> str:
    return first_name(draw) + draw.choice(_COMPANY_ENDS)


def town(draw: random.Random) -> str:
    return draw.choice(("", "", "", "Port ", "New ")) + _surname(draw)


def product(draw: random.Random) -> str:
    """Such as iTandera X410."""
    model = f"{draw.choice(_CODE_LETTERS)}{draw.randint(10, 9999)}"
    return f"{draw.choice(('', '', 'i', 'e'))}{first_name(draw)} {model}"


def code(draw: random.Random) -> str:
    """Such as KX-4820193, 7Q4820ZT or RB4820193."""
    letters = "".join(draw.choices(_CODE_LETTERS, k=draw.randint(2, 3)))
    digits = "".join(draw.choices(string.digits, k=draw.randint(5, 7)))
    mixed = f"{draw.randint(1, 9)}{draw.choice(_CODE_LETTERS)}{digits[:4]}{letters}"
    return draw.choice((f"{letters}-{digits}", letters + digits, mixed))


def email(draw: random.Random) -> str:
    """An address under `.example`, which is reserved and so belongs to no one."""
    first, last = first_name(draw), _surname(draw)
    user = draw.choice((f"{first}.{last}", f"{first[0]}.{last}", f"{first}{draw.randint(1, 99)}"))
    return f"{user}@{first_name(draw)}.example".lower()


def number(draw: random.Random) -> str:
    """An amount without its currency, such as 4820.19."""
    return f"{draw.randint(100, 10 ** draw.randint(3, 5))}.{draw.randint(0, 99):02}"


def amount(draw: random.Random) -> str:
    """Such as $4,820.19 or €482.01."""
    return draw.choice(("$", "€", "£")) + format(float(number(draw)), draw.choice((",.2f", ".2f")))


def clock(draw: random.Random) -> str:
    return f"{draw.randint(7, 20)}:{draw.randrange(0, 60, 5):02}"


def _stem(draw: random.Random) -> str:
    return (draw.choice(_ONSETS) + draw.choice(_VOWELS) + draw.choice(_LINKS)).capitalize()


def _surname(draw: random.Random) -> str:
    return _stem(draw) + draw.choice(_VOWELS[:7]) + draw.choice(_LAST_ENDS)
