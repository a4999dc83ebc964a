package dev.berm.run;

import dev.berm.settings.Setting;
import java.util.List;
import java.util.Optional;

/** What the user asked for on the command line. */
public record Request(
    Optional<String> project,
    List<String> policyFiles,
    List<Setting> flags,
    List<String> command) {}
