"""The tuned numbers of exact recovery, each with what it trades."""

TRIES, TRIED_ENTRIES = (3, 120), 10_000
"""A structure is tried until fits have seen this many entries, within these limits."""
RECOVERY_SIZES = 0.85, 1.3
"""The range of a child's size over that of a parent that misses the goal."""
FIRST_RECOVERY, DIRECT_RECOVERY = (20, 5.0, 5.0), (30, 1.0, 5.0)
PRECONDITIONED_RECOVERY, WIDENED_RECOVERY = (40, 2.0, 10.0), (40, 1.0, 1.0)
"""(sweeps, least and greatest factor on the ridge) for a ring's first try, for a target that is not
preconditioned, for one that is, and for one with ranks to spare."""
DOUBLE_WIDENING_SHARE, WIDENINGS, WIDEN_RIDGE = 0.15, 2, 0.01
"""How often a bond gets two spare components, how often all are widened again, and that fit's
ridge. More makes an exact fit likelier, and each sweep costlier."""
PRECONDITIONED_SLACK = 5
"""A preconditioned fit counts as exact within this many times the wanted error."""
PRUNE_SWEEPS, PRUNE_RIDGE = 30, 0.02
"""The fit after each spare component is pruned. More prunes more of them, more slowly."""
POLISH_ERROR, POLISH_SWEEPS = 0.01, (4, 30)
"""The last fit to the target itself has the second number of sweeps if it starts below this."""
LISTED_PLACEMENTS, LIST_GROWTH, MAX_LISTED_SIZE = 3, 1.5, 100
"""A partial shortlist covers this many placements. Its size limit grows by this factor, up to this
multiple of the entries."""
SMALLEST_TURNS, SMALLEST_SHARE = (0, 1, 8, 9, 16, 17), 0.15
"""The turns on which a shortlist's smallest entry is fitted, and its share of the others."""
FAMILY_TURNS, FAMILY_NOISE = 10, 0.2
"""A family of half the size gets this many turns before the next; the spread of that, in logs."""
SCREEN_WORK, SCREEN_BATCH = 2e-4, 6
"""The work of a call to the screen, and the candidates that cost as much again."""
SCREENED_BROOD, SCREENED_GENERATIONS, SCREENED_TOURNAMENT = 24, 6, 3
SCREENED_CROSSOVER_SHARE, KEY_SHARE = 0.4, 0.6
"""The generations that only the screen judges: their size, number and tournament, the share of
children that are crossed, and the share of mutations that change keys and not ranks."""
GENE_RATE = 0.3
"""The share of the genes that a mate gives there, and of the ranks that a mutation redraws."""
NEWCOMERS, NEWCOMER_RANK = 4, 4
"""The random chromosomes that join their parents, and the highest random rank."""
SCREENED_PATIENCE = 8
"""The rounds without a smaller child after which they count as exhausted."""
