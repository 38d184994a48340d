# For the chart. In production, keep these in Secrets of your own: server.sendersSecret and channelsSecret.
server:
  enabled: true
  senders:
    alerts: { type: bearer, secret: REPLACE-ME } # openssl rand -hex 32
channels:
  oncall: { format: pagerduty, routingKey: REPLACE-ME }
  storage-team:
    format: email
    url: smtp://mail.example.com:587
    from: errand@example.com
    to: [storage@example.com]
    username: errand
    password: REPLACE-ME
