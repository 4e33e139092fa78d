//! Takes the place of the crate `webpki-roots`, so that only `sslrootcert` vouches for a Postgres server.

/// The authorities that sqlx trusts unasked: none.
pub const TLS_SERVER_ROOTS: &[rustls_pki_types::TrustAnchor<'static>] = &[];
