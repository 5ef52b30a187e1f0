cpdef bytes encode_returned(object value)
cdef bytes encode_raised(object error)
