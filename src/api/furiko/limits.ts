/** The sections of Furiko's dynamic configuration, with their defaults. */
export const DEFAULTS = {
  jobs: { defaultTTLSecondsAfterFinished: 3600, defaultPendingTimeoutSeconds: 900, forceDeleteTaskTimeoutSeconds: 900 },
  jobConfigs: { maxEnqueuedJobs: 20 },
  cron: {
    cronFormat: "standard",
    cronHashNames: true,
    cronHashSecondsByDefault: false,
    cronHashFields: true,
    defaultTimezone: "UTC",
    maxMissedSchedules: 5,
    maxDowntimeThresholdSeconds: 300,
  },
};

export type Sections = typeof DEFAULTS;
export type CronSettings = Sections["cron"];
export type JobSettings = Sections["jobs"];

/** With these, a Job's status fits in 1 MiB. */
export const MAX_INDEXES = 1000;
export const MAX_ATTEMPTS = 2000;
export const MAX_INDEX_BYTES = 96 * 1024;
export const MAX_TEMPLATE_BYTES = 128 * 1024;
export const MAX_JOB_NAME = 60;
export const MAX_CONFIG_NAME = 49;
