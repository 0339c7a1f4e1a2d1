from keras_copy.data.nearest import Nearest


def test_the_likest_come_first_in_any_script():
    known = Nearest(["play some jazz", "wake me at seven", "明天北京的天气", "x", "wake me up"])
    asked = ["Wake me at six", "北京天气", "x"]
    assert [found[0] for found in known.to(asked, 2)] == [1, 2, 3]
    (found,) = known.to(asked[:1], 9)
    assert found[:2] == [1, 4] and len(found) == 5
