package dev.berm.core.rules;

/**
 * Where a rule comes from, in the order of reading. A later single value replaces an earlier one.
 */
public enum SettingSource {
  BUILT_IN,
  PROFILE,
  /** The user's answer to a question of the gateway. */
  ANSWER,
  CONFIG,
  PROJECT,
  POLICY_FILE,
  FLAG,
  /** Berm's protection of itself, which no grant overrides. */
  MANDATORY
}
