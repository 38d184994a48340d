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
