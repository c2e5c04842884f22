// spider-rs with its defaults, keeping only the URLs: node spider_rs.cjs URL
const { Website } = require("@spider-rs/spider-rs");

const site = new Website(process.argv[2]);
site.crawl().then(() => console.log(site.getLinks().join("\n")));
