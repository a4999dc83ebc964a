package dev.berm.git.provenance;

import dev.berm.git.format.RemoteUrl;
import java.util.List;

/**
 * An HTTP or ssh remote that the user set.
 *
 * @param fetch after insteadOf
 * @param push after insteadOf and pushInsteadOf. Empty if pushurl names no such address
 */
public record OwnRemote(String name, RemoteUrl fetch, List<RemoteUrl> push) {}
