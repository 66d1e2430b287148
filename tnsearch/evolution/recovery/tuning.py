"""The tuned numbers of exact recovery, each with what it trades."""

TRIES, TRIED_ENTRIES = (3, 120), 10_000
"""A structure is tried until fits have seen this many entries, within these limits."""
RECOVERY_SIZES = 0.85, 1.3
"""The range of a child's size over that of a parent that misses the goal."""
UNSCREENED_SIZES = 0.5, 1.0
"""The same over the leader's, for a child from random cores that no screen has sized."""
FIRST_RECOVERY, DIRECT_RECOVERY = (20, 5.0, 5.0), (30, 1.0, 5.0)
PRECONDITIONED_RECOVERY, SHRINKING_RECOVERY = (40, 2.0, 10.0), (150, 1.5, 5.0)
"""(sweeps, least and greatest factor on the ridge) for a ring's first try, for a target that is not
preconditioned, for one that is, and for one whose ranks the fit has to find."""
WIDENINGS, WIDENING_RIDGE_STEP = 4, 0.35
"""How often such a fit widens all bonds, and the factor on its ridge each time. More and lower make
an exact fit likelier, and leave more spare components in it."""
STALL, WEAK_RIDGE = 0.5, 0.1
"""If a widening leaves this share of the error, the components still missing are too weak for the
ridge, which then falls to this multiple of the error. Lower also keeps more spare ones."""
SIZE_SLACK, HOPELESS_ERROR = 1.3, 0.12
"""It gives up at this multiple of the size to beat, or this far above the wanted error. More
rescues a few fits, and leaves time for fewer."""
SHRINK_COOLING, SHRINK_RELAXATION, PLAIN_SWEEPS = 0.2, 1.93, 3
"""The ridge's factor over one of its fits, and the over-relaxation of all but the first and last
few sweeps. Nearer 2 leaves more local minima, and damps spare components more slowly."""
DEAD_WEIGHT, DESCENT_SWEEPS = 0.015, 10
"""Components with less weight than this times the ridge are dropped, before a fit of these sweeps.
More drops weak ones that are needed, and less keeps spare ones."""
PRECONDITIONED_SLACK = 5
"""A preconditioned fit counts as exact within this many times the wanted error."""
PRUNE_SWEEPS, PRUNE_RIDGE = 40, 0.02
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
HIGH_RANK, ANNEALED_RECOVERY = 6, (100, 1.0, 5.0)
"""A ring whose ranks are all this high is annealed, with these sweeps and factors on the ridge. Of
order 4, nine tries in nine found such a ring so, and four by plain ALS at half the work."""
