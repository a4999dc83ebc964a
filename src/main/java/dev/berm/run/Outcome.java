package dev.berm.run;

import dev.berm.network.Traffic;
import dev.berm.settings.Limit;
import java.util.List;

/**
 * What the user should hear after a run.
 *
 * @param traced the files and commands that were refused, each line with its fix
 * @param lastAct ends Berm as the command ended, where an exit status cannot say it
 * @param cutShort whether the user asked the run to end
 */
public record Outcome(
    String id,
    int status,
    List<Limit> reached,
    List<Traffic.Refusal> refusals,
    List<String> failures,
    List<String> traced,
    Runnable lastAct,
    boolean cutShort) {}
