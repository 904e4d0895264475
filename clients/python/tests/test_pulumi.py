"""The real SDK under our mocks.

CHARTPROOF_TEST_CHART is the folder of a chart that loses its Ingress as a v3 `Chart`, and CHARTPROOF_TEST_VALUES its
values, as JSON.
"""

import json
import os
import unittest
from functools import partial
from pathlib import Path
from typing import Any

import pulumi
from chartproof.pulumi import HelmMocks
from pulumi_kubernetes.helm import v3, v4

CHART = os.environ["CHARTPROOF_TEST_CHART"]
VALUES = json.loads(os.environ["CHARTPROOF_TEST_VALUES"])
SHOP = "testcharts/lost-ingress"


class PulumiTest(unittest.TestCase):
    def test_a_lost_ingress_fails_with_its_line_and_the_fix(self) -> None:
        with self.assertRaises(AssertionError) as caught:
            HelmMocks(cluster="1.34").check(lambda: v3.Chart("arc", v3.LocalChartOpts(CHART, values=VALUES)))
        self.assertRegex(str(caught.exception), r"(?s)missing  Ingress .*ingress\.yaml:4\b")
        self.assertIn('api_versions=["networking.k8s.io/v1/Ingress"]', str(caught.exception))

    def test_with_the_fix_it_passes_and_the_ingress_is_a_child(self) -> None:
        children: list[str] = []

        def program() -> None:
            options = v3.LocalChartOpts(CHART, values=VALUES, api_versions=["networking.k8s.io/v1/Ingress"])
            v3.Chart("arc", options).resources.apply(children.extend)

        HelmMocks(cluster="1.34").check(program)
        self.assertIn("networking.k8s.io/v1/Ingress", [child.split(":")[0] for child in children])

    def test_a_release_and_a_v4_chart_are_checked_with_their_files_and_secrets(self) -> None:
        Path("wrong.yaml").write_text("replicas: many\n", encoding="utf-8")
        wrong: list[dict[str, Any]] = [
            {"values": {"replicas": "many", "word": pulumi.Output.secret("sesame-street")}},
            {"value_yaml_files": [pulumi.FileAsset("wrong.yaml")]},
            {"value_yaml_files": [pulumi.StringAsset("replicas: many")]},
        ]
        for kind in (v3.Release, v4.Chart):
            HelmMocks().check(partial(kind, "shop", chart=SHOP))
            for inputs in wrong:
                with self.assertRaises(AssertionError) as caught:
                    HelmMocks().check(partial(kind, "shop", chart=SHOP, **inputs))
                self.assertRegex(str(caught.exception), r"(?s)rejected .*spec\.replicas")
                self.assertNotIn("sesame", str(caught.exception))

    def test_what_was_not_checked_does_not_pass(self) -> None:
        with self.assertRaisesRegex(AssertionError, "declared no Helm"):
            HelmMocks().check(lambda: None)
        with self.assertRaisesRegex(AssertionError, "could not be checked"):
            HelmMocks().check(lambda: v4.Chart("shop", chart="./absent"))
