from libc.stdint cimport uint64_t


cdef extern from "<openssl/err.h>" nogil:
    unsigned long ERR_get_error()
    void ERR_clear_error()
    const char* ERR_reason_error_string(unsigned long error)


cdef extern from "<openssl/ssl.h>" nogil:
    ctypedef struct BIO:
        pass

    ctypedef struct BIO_METHOD:
        pass

    ctypedef struct SSL:
        pass

    ctypedef struct SSL_CTX:
        pass

    ctypedef struct SSL_METHOD:
        pass

    enum:
        BIO_CTRL_FLUSH, BIO_TYPE_SOURCE_SINK
        SSL_ERROR_WANT_READ, SSL_ERROR_ZERO_RETURN
        SSL_FILETYPE_PEM, SSL_MODE_RELEASE_BUFFERS, SSL_OP_NO_RENEGOTIATION, SSL_VERIFY_PEER
        TLS1_2_VERSION, X509_V_OK

    BIO_METHOD* BIO_meth_new(int kind, const char* name)
    int BIO_meth_set_read(BIO_METHOD* method, int (*read)(BIO*, char*, int) noexcept nogil)
    int BIO_meth_set_write(BIO_METHOD* method, int (*write)(BIO*, const char*, int) noexcept nogil)
    int BIO_meth_set_ctrl(BIO_METHOD* method, long (*control)(BIO*, int, long, void*) noexcept nogil)
    BIO* BIO_new(const BIO_METHOD* method)
    void BIO_set_data(BIO* bio, void* data)
    void* BIO_get_data(BIO* bio)
    void BIO_set_init(BIO* bio, int ready)
    void BIO_set_retry_read(BIO* bio)
    void BIO_clear_retry_flags(BIO* bio)

    const SSL_METHOD* TLS_method()
    SSL_CTX* SSL_CTX_new(const SSL_METHOD* method)
    void SSL_CTX_free(SSL_CTX* context)
    long SSL_CTX_set_min_proto_version(SSL_CTX* context, int version)
    long SSL_CTX_set_mode(SSL_CTX* context, long mode)
    uint64_t SSL_CTX_set_options(SSL_CTX* context, uint64_t options)
    void SSL_CTX_set_read_ahead(SSL_CTX* context, int enabled)
    void SSL_CTX_set_verify(SSL_CTX* context, int mode, void* callback)
    void SSL_CTX_set_default_passwd_cb_userdata(SSL_CTX* context, void* password)
    int SSL_CTX_set_default_verify_paths(SSL_CTX* context)
    int SSL_CTX_load_verify_file(SSL_CTX* context, const char* path)
    int SSL_CTX_use_certificate_chain_file(SSL_CTX* context, const char* path)
    int SSL_CTX_use_PrivateKey_file(SSL_CTX* context, const char* path, int kind)
    int SSL_CTX_check_private_key(const SSL_CTX* context)

    SSL* SSL_new(SSL_CTX* context)
    void SSL_free(SSL* session)
    void SSL_set_bio(SSL* session, BIO* reading, BIO* writing)
    void SSL_set_accept_state(SSL* session)
    void SSL_set_connect_state(SSL* session)
    int SSL_set1_host(SSL* session, const char* name)
    long SSL_set_tlsext_host_name(SSL* session, const char* name)
    int SSL_do_handshake(SSL* session)
    int SSL_get_error(const SSL* session, int returned)
    int SSL_get_verify_mode(const SSL* session)
    long SSL_get_verify_result(const SSL* session)
    int SSL_read_ex(SSL* session, void* into, size_t size, size_t* read)
    int SSL_write_ex(SSL* session, const void* data, size_t size, size_t* written)
    int SSL_shutdown(SSL* session)
