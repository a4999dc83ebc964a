package dev.berm.core.linux;

import dev.berm.core.rules.Limit;

/** The mechanism that enforces a limit on this machine. */
public record AppliedLimit(Limit limit, String mechanism, boolean approximate) {}
