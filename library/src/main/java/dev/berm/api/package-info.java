/**
 * Runs commands and a model's tools inside a boundary that the kernel enforces. Build a {@link
 * dev.berm.api.Policy}, and open a {@link dev.berm.api.Sandbox} with it.
 */
@NullMarked
package dev.berm.api;

import org.jspecify.annotations.NullMarked;
