package dev.berm.tls;

/** How the gateway verifies servers, and how it answers for them. */
public record Tls(HostTrust trust, Authority authority) {}
