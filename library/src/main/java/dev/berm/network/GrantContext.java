package dev.berm.network;

import dev.berm.core.rules.FileRules;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * What grants of ports and sockets need to know of a run.
 *
 * @param backend its name, for refusals
 * @param files the file rules as they are now
 * @param placement empty if the backend cannot pass a Unix socket in
 */
public record GrantContext(
    HostEnvironment host,
    Project project,
    String backend,
    Supplier<FileRules> files,
    Optional<SocketPlacement> placement) {}
