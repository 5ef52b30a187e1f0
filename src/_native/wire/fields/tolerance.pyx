"""Decides |served - contender| <= absolute + relative * |served| exactly, for decimals of any length.

Floating point only ever narrows a search; it never decides a match. There is no state, so any thread may call this.
"""
from libc.math cimport INFINITY

from crucible._native.core.span cimport span
from crucible._native.wire.fields.numbers cimport Decimal, digit_at, read_decimal

cdef enum:
    TERMS = 4
    ESTIMATED_DIGITS = 18

cdef int64_t NO_COLUMN = -(1LL << 62)
cdef double LARGEST_ESTIMATE = 1e150  # sums of these cannot overflow
cdef double SMALLEST_REACH = 1e-150  # covers underflow
cdef double ROUNDING = 1e-9  # covers the relative error of a sum of MAX_NODES estimates


# `factor` times the digits of `number`, which fill the columns (powers of ten) from `highest` down to `lowest`.
cdef struct Term:
    int64_t factor
    const Decimal* number
    int64_t highest
    int64_t lowest


cdef inline Term term(int64_t factor, const Decimal* number, int64_t shift) noexcept nogil:
    if factor == 0:
        return Term(0, number, NO_COLUMN, NO_COLUMN)
    shift += number.exponent
    return Term(factor, number, shift + <int64_t>number.whole.size - 1, shift - <int64_t>number.fraction.size)


cdef inline int64_t column_below(const Term* terms, int64_t column) noexcept nogil:
    """The next column in which some term has a digit."""
    cdef int64_t found = NO_COLUMN
    cdef int index
    for index in range(TERMS):
        if terms[index].lowest < column:
            found = max(found, min(terms[index].highest, column - 1))
    return found


cdef bint sum_is_negative(const Term* terms) noexcept nogil:
    """Adds from the highest column down, and stops once the lower ones can no longer change the sign."""
    cdef int64_t total = 0, bound = 0, column = -NO_COLUMN
    cdef int index
    for index in range(TERMS):
        bound += max(terms[index].factor, -terms[index].factor)
    while -bound < total < bound:
        # A total of zero may cross any gap at once; another outgrows the bound within a few columns.
        column = column - 1 if total else column_below(terms, column)
        if column == NO_COLUMN:
            break
        total *= 10
        for index in range(TERMS):
            if terms[index].lowest <= column <= terms[index].highest:
                total += terms[index].factor * digit_at(terms[index].number, terms[index].highest - column)
    return total < 0


cdef bint within_tolerance(const Tolerance* tolerance, Span served, Span contender) noexcept nogil:
    """False for infinities and for exponents of more than MAX_EXPONENT_DIGITS, which match only themselves."""
    cdef Decimal left, right, one
    cdef Term terms[TERMS]
    cdef int direction
    if not (read_decimal(served, &left) and read_decimal(contender, &right)):
        return False
    if left.long_exponent.size or right.long_exponent.size:
        return False
    one = Decimal(False, span(b"1", 1), span(NULL, 0), 0, span(NULL, 0))
    terms[0] = term(tolerance.absolute.digits, &one, tolerance.absolute.exponent)
    terms[1] = term(tolerance.relative.digits, &left, tolerance.relative.exponent)
    for direction in range(-1, 2, 2):
        terms[2] = term(-direction if left.negative else direction, &left, 0)
        terms[3] = term(direction if right.negative else -direction, &right, 0)
        if sum_is_negative(terms):
            return False
    return True


cdef double approximate(Amount amount) noexcept nogil:
    cdef double scale = 1, power = 10
    cdef int64_t rest = max(amount.exponent, -amount.exponent)
    if amount.digits == 0:
        return 0
    while rest:
        if rest & 1:
            scale *= power
        power *= power
        rest >>= 1
    return amount.digits / scale if amount.exponent < 0 else amount.digits * scale


cdef Estimate estimate(const Tolerance* tolerance, Span number) noexcept nogil:
    cdef Decimal decimal
    cdef size_t index
    if not read_decimal(number, &decimal) or decimal.long_exponent.size:
        return Estimate(0, SMALLEST_REACH)
    cdef Amount leading = Amount(0, decimal.exponent + <int64_t>decimal.whole.size)
    for index in range(decimal.whole.size + decimal.fraction.size):
        if leading.digits >= 10LL ** (ESTIMATED_DIGITS - 1):
            break
        leading = Amount(10 * leading.digits + digit_at(&decimal, index), leading.exponent - 1)
    cdef double size = min(approximate(leading), LARGEST_ESTIMATE)
    cdef double reach = approximate(tolerance.absolute) + approximate(tolerance.relative) * (size + SMALLEST_REACH)
    reach += ROUNDING * (reach + size) + SMALLEST_REACH
    return Estimate(-size if decimal.negative else size, reach if size < LARGEST_ESTIMATE else INFINITY)
