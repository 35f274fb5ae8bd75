import type { JsonObject } from "../../json.js";
import { DAY_MS } from "../../time.js";
import { guid } from "../random.js";
import { domainAsset, type Finding, fullName, type Inventor, type Recipe, shownDate } from "./invent.js";

const STEALERS = ["lumma", "redline", "vidar", "stealc", "raccoon"];
const BROWSERS = ["Chrome", "Edge", "Firefox", "Brave"];
const SYSTEMS = ["Windows 10 Pro x64", "Windows 11 Enterprise x64", "macOS 14.5"];
// The card networks' published test numbers.
const CARDS = ["4111111111111111", "5555555555554444", "4242424242424242"];

const emailAsset: Recipe["asset"] = (invent, domain) => ({ type: "EMAIL", value: invent.email(domain) });

export const breach: Recipe = {
  module: "LEAKED_DATA",
  weight: 6,
  risks: ["LOW", "MEDIUM", "MEDIUM", "HIGH"],
  tags: ["CREDENTIALS", "PII"],
  asset: emailAsset,
  detail(invent, { summary, time }) {
    const points = Object.entries({
      email: summary.asset.value,
      name: fullName(summary.asset.value),
      username: invent.handle(),
      country: invent.country().name,
      ...(invent.leaks(0.6) && { password: invent.password() }),
      ...(invent.leaks(0.4) && { password_hash: invent.secret(invent.hex(5)) }),
      ...(invent.leaks(0.2) && { "security answer": invent.secret(invent.word()) }),
    });
    return {
      date_added: summary.date_added,
      asset: summary.asset,
      official_breach_date: invent.dateBefore(time, 400),
      data_keys: points.map(([key]) => key).join(","),
      description: `The customer table of ${invent.site()} was copied, and ${invent.int(2, 900)} thousand accounts were put up for sale.`,
      data_breach_type: invent.pick(["IDENTIFIED", "IDENTIFIED", "UNIDENTIFIED", "COLLECTION"]),
      data_points: points.map(([key, value]) => ({ data_key: key, values: [value] })),
    };
  },
};

export const comboList: Recipe = {
  module: "LEAKED_DATA",
  weight: 6,
  risks: ["LOW", "MEDIUM", "HIGH"],
  tags: ["CREDENTIALS"],
  asset: emailAsset,
  detail: (invent, { summary }) => ({
    date_added: summary.date_added,
    asset: summary.asset,
    passwords: invent.some(1, 3, () => invent.password()),
  }),
};

export const consumerCredential: Recipe = {
  module: "LEAKED_DATA",
  weight: 5,
  risks: ["INFORMATIONAL", "LOW", "MEDIUM"],
  tags: ["CREDENTIALS"],
  asset: domainAsset,
  detail(invent, { summary, domain, time, revealPasswords }) {
    const email = invent.email("mail.example");
    const stolen = invent.chance(0.5);
    const passwords = invent.some(1, 2, () => invent.password());
    return {
      date_added: summary.date_added,
      consumer: email,
      asset_id: guid(invent.int(0, 99), 0),
      asset_value: summary.asset.value,
      malware_stealer_name: stolen ? invent.pick(STEALERS) : null,
      source_name: `${invent.word()}_${invent.int(10, 900)}k.txt`,
      source_type: stolen ? "MALWARE_INFECTION" : "COMBO_LIST",
      infection_date: stolen ? invent.dateBefore(time, 30) : null,
      url: invent.url(`shop.${domain}`, "/account/sign-in"),
      email,
      username: invent.chance(0.4) ? invent.handle() : null,
      passwords: revealPasswords ? passwords : null,
    };
  },
};

function domainCookies(invent: Inventor, domain: string, time: number): JsonObject {
  const cookies = invent.some(1, 5, () => {
    const days = invent.int(-60, 180);
    return {
      name: invent.pick(["session", "sso_state", "remember_me", "csrf", "device"]),
      value: invent.secret(invent.hex(invent.int(3, 10))),
      expires_on: shownDate(time + days * DAY_MS),
      expired_for: days < 0 ? -days * 86_400 : null,
    };
  });
  const valid = cookies.filter((cookie) => cookie.expired_for === null).length;
  return { domain, expired_cookies_count: cookies.length - valid, valid_cookies_count: valid, cookies };
}

function savedLogin(invent: Inventor, { summary, domain }: Finding, corporate: boolean): JsonObject {
  return {
    url: invent.url(corporate ? `${invent.pick(["sso", "vpn", "mail"])}.${domain}` : invent.site(), "/login"),
    application: invent.pick(BROWSERS),
    email: corporate ? summary.asset.value : invent.email("mail.example"),
    username: invent.handle(),
    password: invent.password(),
    is_corporate: corporate,
  };
}

export const malwareInfection: Recipe = {
  module: "LEAKED_DATA",
  weight: 3,
  risks: ["HIGH", "HIGH", "CRITICAL"],
  tags: ["CREDENTIALS", "CORPORATE_CREDENTIALS", "CORPORATE_COOKIES"],
  asset: emailAsset,
  detail(invent, finding) {
    const { summary, domain, time } = finding;
    const country = invent.country();
    const user = invent.word();
    const infected = invent.dateBefore(time, 20);
    const card = {
      card_holder_name: fullName(summary.asset.value),
      card_number: invent.pick(CARDS),
      cvv: invent.secret(String(invent.int(100, 999))),
      expires_on: `0${invent.int(1, 9)}/${invent.int(28, 33)}`,
    };
    return {
      date_added: summary.date_added,
      asset: summary.asset,
      stealer_name: invent.pick(STEALERS),
      identifier: invent.hex(8),
      infection_date: infected,
      files: invent.some(0, 6, () => ({ path: `C:\\Users\\${user}\\Documents\\${invent.word()}.xlsx` })),
      corporate_domain_cookies: invent.some(1, 2, (n) =>
        domainCookies(invent, n ? `sso.${domain}` : `.${domain}`, time),
      ),
      credentials: invent.some(2, 16, (n) => savedLogin(invent, finding, n === 0 || invent.chance(0.15))),
      corporate_auto_fills: invent.some(1, 4, () => ({
        name: invent.pick(["employee_number", "door_code", "cost_centre"]),
        value: invent.secret(String(invent.int(10_000, 99_999))),
        browser: invent.pick(BROWSERS),
      })),
      credit_cards: invent.leaks(0.25) ? [card] : [],
      device_info: {
        ip: invent.ip(),
        hardware_id: invent.hex(4).toUpperCase(),
        machine_id: invent.hex(4),
        os: invent.pick(SYSTEMS),
        user_name: user,
        system_name: `LAPTOP-${invent.hex(1).toUpperCase()}`,
      },
      location: {
        zip_code: String(invent.int(10_000, 99_999)),
        country: country.iso2,
        location_name: country.city,
        language: country.language,
        time_zone: country.zone,
        date: infected,
      },
    };
  },
};
