package dev.berm.backend;

import dev.berm.settings.Limit;

/** How a limit is held on this host. */
public record Enforced(Limit limit, String mechanism, boolean approximate) {}
