"""Puts the intervals of random cases on trial. Exits 1 on any fault."""

import argparse
import json
import math
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from .judge import RISKS, judge
from .trials import family_of, trial


def arguments():
    parser = argparse.ArgumentParser(prog="scripts/sweep", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--cases", type=int, default=2000, help="how many seeds")
    parser.add_argument("--seeds", type=int, nargs="+", help="these seeds instead")
    parser.add_argument("--families", nargs="+", help="skip the seeds of other families")
    parser.add_argument("--hints", action="store_true", help="print close calls and slow runs too")
    parser.add_argument("--show", action="store_true", help="print the cases, and run nothing")
    parser.add_argument("--cpu-limit", type=int, default=120, help="seconds that make a hang")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--program", default=os.environ.get("DIFFBOUND", "build/diffbound"))
    return parser.parse_args()


def main():
    options = arguments()
    seeds = options.seeds or range(options.first, options.first + options.cases)
    seeds = [s for s in seeds if not options.families or family_of(s) in options.families]
    if options.show:
        print("\n".join(json.dumps(way) for seed in seeds for way in trial(seed)[1]))
        return 0

    def run(seed):
        family, ways = trial(seed)
        found = judge(options.program, ways, options.cpu_limit)
        hints = found.close_calls + [f"slow: {found.slowest:.0f} s"] * (found.slowest > 5)
        for line in found.faults + hints * options.hints:
            print(f"{seed} {family}: {line}", flush=True)
        return family, found

    counts, cases, seconds, slowest = Counter(), Counter(), Counter(), 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for family, found in pool.map(run, seeds):
            counts.update(found.counts)
            counts["cases with a fault"] += bool(found.faults)
            cases[family] += 1
            seconds[family] += found.seconds
            slowest = max(slowest, found.slowest)
    for family, count in cases.most_common():
        print(f"{family}: {count} cases in {seconds[family]:.1f} s")
    print(f"all: {cases.total()} cases in {seconds.total():.0f} s, the longest run {slowest:.1f} s")
    print("\n".join(f"{name}: {count}" for name, count in sorted(counts.items())))
    too_many = False
    for kind, risk in RISKS.items():
        expected = risk * counts[f"{kind} comparisons"]
        if counts[f"{kind} misses"] > expected + 3 * math.sqrt(expected):
            print(f"{kind} intervals miss more often than {risk:.1%} of the time")
            too_many = True
    return int(too_many or counts["cases with a fault"] > 0)


sys.exit(main())
