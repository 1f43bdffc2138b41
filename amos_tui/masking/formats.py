"""The shapes of well-known keys and tokens, as patterns for RE2."""

_B62, _URL_SAFE, _HEX = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[a-f0-9]"

# Nothing else starts like these.
DISTINCT = (
    rf"gh[pousr]_{_B62}{{30,}}",  # GitHub
    r"github_pat_\w{40,}",
    rf"gl(?:pat|dt|rt|ptt|cbt|oas|soat|ft|agent)-{_URL_SAFE}{{20,}}(?:\.\w+\.\w+)?",  # GitLab
    r"(?:ATATT|ATCTT|ATBB)[A-Za-z0-9_=-]{28,}",  # Atlassian
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    rf"AIza{_URL_SAFE}{{35}}",  # Google
    rf"(?:GOCSPX-|ya29\.|1//0){_URL_SAFE}{{24,}}",
    rf"do[opr]_v1_{_HEX}{{64}}",  # DigitalOcean
    rf"sk-(?:ant|proj|svcacct|admin|or-v1)-{_URL_SAFE}{{20,}}",  # Anthropic, OpenAI, OpenRouter
    rf"(?:gsk_|xai-|pplx-|nvapi-|tvly-|pcsk_|lsv2_pt_|lsv2_sk_){_URL_SAFE}{{24,}}",  # other AI services
    r"(?:[sr]k_(?:live|test|prod)_|whsec_)[A-Za-z0-9+/=]{16,}",  # Stripe
    rf"(?:shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-){_URL_SAFE}{{22,}}",  # Shopify, Square
    rf"(?:xox[abeprs]|xapp)-[0-9]{_URL_SAFE}{{16,}}",  # Slack
    rf"SG\.{_URL_SAFE}{{20,}}\.{_URL_SAFE}{{30,}}",  # SendGrid
    rf"xkeysib-{_URL_SAFE}{{60,}}",  # Brevo
    rf"(?:npm_{_B62}{{36,}}|pypi-Ag{_URL_SAFE}{{40,}}|rubygems_{_HEX}{{48}}|dckr_[po]at_{_URL_SAFE}{{24,}})",
    rf"hv[sbr]\.{_URL_SAFE}{{24,}}",  # Vault
    r"dp\.(?:pt|st|sa|ct)\.[\w.-]{40,}",  # Doppler
    r"(?:lin_api_|sbp_|sb_secret_|nfp_|figd_|PMAK-|NRAK-|glsa_|glc_|sntry[su]_|pscale_tkn_|pscale_pw_|tskey-|CCIPAT_)"
    r"[A-Za-z0-9_+=-]{24,}",
    rf"sk\.eyJ{_URL_SAFE}{{30,}}\.{_URL_SAFE}{{20,}}",  # Mapbox
    r"django-insecure-[a-z0-9!@#$%^&*()_=+-]{50}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    rf"eyJ{_URL_SAFE}{{10,}}\.eyJ{_URL_SAFE}{{10,}}\.{_URL_SAFE}{{16,}}",  # a signed JSON Web Token
)
# An ordinary name could start like these, so they count only if they look random.
COMMON = (
    rf"sk-{_URL_SAFE}{{20,}}",
    rf"(?:hf|r8|ntn|secret|rnd|fw)_{_B62}{{24,}}",
    rf"re_{_B62}{{8}}_{_B62}{{20,}}",
    rf"(?:key-|dapi|SK|pul-){_HEX}{{32,}}",
    rf"pat-(?:na|eu)1-{_URL_SAFE}{{36}}",  # HubSpot
    rf"pat{_B62}{{14}}\.{_HEX}{{64}}",  # Airtable
)
# These have their mark in the middle. A pattern that began with the random part would slow every search.
ENDINGS = (
    r"[78]Q~[\w~.-]{31,}",  # Microsoft Entra
    r"\.atlasv1\.[A-Za-z0-9_=-]{50,}",  # Terraform Cloud
    rf"[0-9]:AA{_URL_SAFE}{{33}}",  # Telegram
    r"[0-9a-f]-us[0-9]{1,2}\b",  # Mailchimp
    rf"\.[GXY]{_URL_SAFE}{{5}}\.{_URL_SAFE}{{27,}}",  # Discord
)
# What follows one of these is the credential.
WEBHOOKS = (
    r"hooks\.slack\.com/(?:services|workflows|triggers)/",
    r"discord(?:app)?\.com/api/webhooks/",
    r"\.webhook\.office\.com/webhookb2/",
    r"hooks\.zapier\.com/hooks/catch/",
    r"api\.telegram\.org/bot",
)
PRIVATE_KEY = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
