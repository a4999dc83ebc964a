package dev.berm.core.linux;

import dev.berm.core.rules.Limit;

/** How a limit is held on this host. */
public record AppliedLimit(Limit limit, String mechanism, boolean approximate) {}
