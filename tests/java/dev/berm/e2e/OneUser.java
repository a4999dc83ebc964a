package dev.berm.e2e;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks slow tests of details that the user's rights do not change. They run as this user alone,
 * unless BERM_TEST_BOTH is set. Of the tests of a boundary, only those of gVisor and the containers
 * have this mark, since each start is slow there.
 */
@Inherited
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@interface OneUser {
  User value() default User.UNPRIVILEGED;

  /** Whether the other user cannot run them at all. */
  boolean always() default false;
}
