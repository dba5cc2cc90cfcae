"""Which moment a standing belongs to.

The Hook's standings are those of its last count, so they describe the moment before the one that
is passing. Shown as the present, they would have a member agree long after it stopped.
"""

from msgspec.structs import replace

from corral.model.clusters import Member, Reading, Sample, Standing

_LANES = Standing.AGREES, Standing.DIVERGES, Standing.SILENT


def _carried(reading: Reading, moment: int) -> bool:
    """Whether the reports of that moment are the ones that make `reading.majority`."""
    reports = [each.checkpoint for each in reading.seated if each.checkpoint_moment == moment]
    return 2 * reports.count(reading.majority) > len(reading.seated)


def _standing(reading: Reading, member: Member) -> Standing:
    reported = member.checkpoint_moment
    if member.standing in (Standing.DIVERGES, Standing.SILENT):
        return member.standing
    if reported == reading.moment:
        agrees = member.checkpoint == reading.majority and _carried(reading, reported)
        return Standing.AGREES if agrees else Standing.WAITING
    missed = reading.quorum_lost if reported is None else reported < reading.moment - 1
    return Standing.SILENT if missed and member.seated else Standing.WAITING


def present(reading: Reading) -> Reading:
    """While moments pass, a member agrees only by what it has reported in this one."""
    if reading.ledgers_to_rotation is None:
        return reading
    members = (replace(each, standing=_standing(reading, each)) for each in reading.members)
    return replace(reading, members=tuple(members))


def _by_reports(reading: Reading, moment: int, now: float) -> Sample:
    """For a moment that the Hook has not counted. Nobody is silent until it is over."""
    over = moment < reading.moment
    if not _carried(reading, moment):
        return Sample(moment, now, 0, 0, over * len(reading.seated))
    reports = [each.checkpoint for each in reading.members if each.checkpoint_moment == moment]
    agreeing = reports.count(reading.majority)
    silent = sum(over and each.checkpoint_moment != moment for each in reading.seated)
    return Sample(moment, now, agreeing, len(reports) - agreeing, silent)


def _by_count(before: Reading, reading: Reading, now: float) -> Sample:
    """A count unseats whoever diverged, so a seated member that diverges has only just begun to."""
    moment = reading.moment - 1
    judged = {e.account for e in before.members if e.seated or e.checkpoint_moment == moment}
    standings = [
        Standing.AGREES if each.seated and each.standing is Standing.DIVERGES else each.standing
        for each in reading.members
        if each.account in judged
    ]
    return Sample(moment, now, *map(standings.count, _LANES))


def samples(before: Reading | None, reading: Reading, now: float) -> list[Sample]:
    """This moment so far, and the last if `reading`, as the Hook gave it, says how that ended."""
    if reading.ledgers_to_rotation is None:
        return []
    last, found = reading.moment - 1, [_by_reports(reading, reading.moment, now)]
    if reading.rotation_due:
        found.append(_by_reports(reading, last, now))
    elif reading.quorum_lost:
        found.append(Sample(last, now, 0, 0, len(reading.seated)))
    elif before and before.moment - before.rotation_due == last:
        found.append(_by_count(before, reading, now))
    return found
