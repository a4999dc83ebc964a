package dev.berm.cli.ui;

import dev.berm.audit.Verification;
import java.util.Map;
import java.util.function.Function;

/** How the command line words an event and the verdict on a log, so that the page says the same. */
public record EventFormatter(
    Function<Map<String, Object>, String> event, Function<Verification, String> verification) {}
