/** Decides which requests to GitHub's API the github profile passes on. */
package dev.berm.network.github;
