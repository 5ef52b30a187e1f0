"""The TLS settings of one leg. They never change once built, so any thread may start sessions from them."""
import ipaddress
import os

cimport cython

from crucible._native.libs.openssl cimport (
    SSL_FILETYPE_PEM, SSL_MODE_RELEASE_BUFFERS, SSL_OP_NO_RENEGOTIATION, SSL_VERIFY_PEER, TLS1_2_VERSION,
    ERR_clear_error, ERR_get_error, ERR_reason_error_string, SSL_CTX_check_private_key, SSL_CTX_free,
    SSL_CTX_load_verify_file, SSL_CTX_new, SSL_CTX_set_default_passwd_cb_userdata, SSL_CTX_set_default_verify_paths,
    SSL_CTX_set_min_proto_version, SSL_CTX_set_mode, SSL_CTX_set_options, SSL_CTX_set_read_ahead, SSL_CTX_set_verify,
    SSL_CTX_use_certificate_chain_file, SSL_CTX_use_PrivateKey_file, SSL_free, SSL_new, SSL_set1_host,
    SSL_set_accept_state, SSL_set_connect_state, SSL_set_tlsext_host_name, TLS_method,
)


cdef require(int succeeded, str what):
    if succeeded == 1:
        return
    cdef const char* reason = ERR_reason_error_string(ERR_get_error())
    ERR_clear_error()
    raise ValueError(what if reason == NULL else f"{what} ({reason.decode()})")


@cython.final
cdef class Tls:
    def __cinit__(self):
        self.context = SSL_CTX_new(TLS_method())
        if self.context == NULL:
            raise MemoryError
        SSL_CTX_set_min_proto_version(self.context, TLS1_2_VERSION)
        SSL_CTX_set_options(self.context, SSL_OP_NO_RENEGOTIATION)
        SSL_CTX_set_mode(self.context, SSL_MODE_RELEASE_BUFFERS)
        SSL_CTX_set_read_ahead(self.context, True)

    def __dealloc__(self):
        SSL_CTX_free(self.context)

    @staticmethod
    def accepting(certificate_file, key_file):
        cdef Tls tls = Tls()
        # An empty password makes an encrypted key an error, where OpenSSL would prompt on the terminal.
        SSL_CTX_set_default_passwd_cb_userdata(tls.context, <char*>"")
        require(
            SSL_CTX_use_certificate_chain_file(tls.context, os.fsencode(certificate_file)),
            f"cannot load a PEM certificate from {certificate_file}",
        )
        unusable = f"cannot load the certificate's unencrypted PEM key from {key_file}"
        require(SSL_CTX_use_PrivateKey_file(tls.context, os.fsencode(key_file), SSL_FILETYPE_PEM), unusable)
        require(SSL_CTX_check_private_key(tls.context), unusable)
        return tls

    @staticmethod
    def connecting(str peer_name not None, ca_file=None, bint verify=True):
        """`ca_file` is trusted beside the system's authorities."""
        cdef Tls tls = Tls()
        tls.peer_name = peer_name.encode()
        tls.peer_text = tls.peer_name
        try:
            ipaddress.ip_address(peer_name)
        except ValueError:
            tls.announces_name = True  # RFC 6066 allows no address in SNI.
        if verify:
            SSL_CTX_set_verify(tls.context, SSL_VERIFY_PEER, NULL)
            require(SSL_CTX_set_default_verify_paths(tls.context), "cannot load the system's certificate authorities")
        if ca_file is not None:
            require(
                SSL_CTX_load_verify_file(tls.context, os.fsencode(ca_file)),
                f"cannot load PEM certificates from {ca_file}",
            )
        return tls

    cdef SSL* new_session(self) noexcept nogil:
        cdef SSL* session = SSL_new(self.context)
        if session == NULL:
            return NULL
        if self.peer_name is None:
            SSL_set_accept_state(session)
            return session
        SSL_set_connect_state(session)
        cdef const char* name = self.peer_text
        if SSL_set1_host(session, name) and (not self.announces_name or SSL_set_tlsext_host_name(session, name)):
            return session
        SSL_free(session)
        return NULL
