package dev.berm.core.rules;

/** The value of an environment variable in the sandbox, and the rule that let it in. */
public record Variable(String value, RuleSource rule) {}
