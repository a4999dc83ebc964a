package dev.berm.cli.learn;

import java.util.List;

/**
 * What was learned.
 *
 * @param policy the lines of the policy file
 * @param remarks what the user should hear of it
 */
public record LearnResult(List<String> policy, List<String> remarks) {}
