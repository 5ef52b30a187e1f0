"""Makes the enumerations in vocabulary.pxd visible to Python."""


def label(member):
    """How a member is spelled in evidence and reports: `sampled_out` for REASON_SAMPLED_OUT."""
    return member.name.partition("_")[2].lower()
