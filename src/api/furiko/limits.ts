/** With these, a Job's status fits in 1 MiB. */
export const MAX_INDEXES = 1000;
export const MAX_ATTEMPTS = 2000;
export const MAX_INDEX_BYTES = 96 * 1024;
export const MAX_TEMPLATE_BYTES = 128 * 1024;
export const MAX_JOB_NAME = 60;
