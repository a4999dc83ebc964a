package dev.berm.harness;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks slow tests, which run as this user alone unless BERM_TEST_FULL is set. The default
 * backend's conformance suite and its tests of files, isolation and the gate never have this mark.
 */
@Inherited
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
public @interface OneUser {
  User value() default User.UNPRIVILEGED;

  /** Whether the other user cannot run them at all. */
  boolean always() default false;
}
