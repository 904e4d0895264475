"""Tests of the installed package. .ci/clients runs them beside a copy of testcharts/."""

import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

from chartproof import Client, Error

SHOP = {"name": "shop", "chart": "testcharts/lost-ingress", "cluster": "1.34"}


class ClientTest(unittest.TestCase):
    def setUp(self) -> None:
        self.client = Client()
        self.addCleanup(self.client.close)

    def test_a_render_warns_of_what_is_dropped(self) -> None:
        self.assertIn("Ingress", [found["kind"] for found in self.client.render(SHOP)["objects"]])
        [warning] = self.client.render({**SHOP, "as": "chart"})["warnings"]
        self.assertEqual(warning["causes"][0]["line"], 4)

    def test_each_check_gives_its_report(self) -> None:
        self.assertEqual(self.client.validate(SHOP)["findings"], [])
        self.assertEqual(self.client.compare({**SHOP, "as": "chart"})["findings"][0]["type"], "missing")
        self.assertEqual(self.client.diff(SHOP, SHOP)["findings"], [])
        self.assertEqual(self.client.diff(SHOP, {**SHOP, "as": "chart"})["findings"][0]["type"], "missing")

    def test_an_error_has_its_kind_and_ends_only_its_request(self) -> None:
        with self.assertRaisesRegex(Error, "nmae") as caught:
            self.client.render({**SHOP, "nmae": "x"})
        self.assertEqual(caught.exception.kind, "input")
        self.assertEqual(self.client.render(SHOP)["chart"]["name"], "shop")

    def test_threads_get_their_own_answers(self) -> None:
        names = [f"shop-{number}" for number in range(20)]
        with ThreadPoolExecutor(4) as pool:
            rendered = pool.map(lambda name: self.client.render({**SHOP, "name": name}), names)
        self.assertEqual([each["objects"][-1]["metadata"]["name"] for each in rendered], names)

    def test_a_server_that_ends_is_an_error(self) -> None:
        with Client([sys.executable, "-c", "input()"]) as client, self.assertRaises(Error) as caught:
            client.render(SHOP)
        self.assertEqual(caught.exception.kind, "ended")
