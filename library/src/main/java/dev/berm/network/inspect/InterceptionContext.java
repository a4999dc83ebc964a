package dev.berm.network.inspect;

/** How the gateway verifies servers, and how it answers for them. */
public record InterceptionContext(HostTrust trust, CertificateAuthority authority) {}
