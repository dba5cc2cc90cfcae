pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

// A lasting, inline message. `detail` is someone else's text, so it is labelled as such.
Rectangle {
    id: notice

    property string text
    property string detail
    property string tone: "caution"
    property string symbol: ({ danger: "octagon-alert", caution: "triangle-alert", ok: "circle-check" })[tone] ?? "info"
    default property alias extras: column.data

    Layout.fillWidth: true
    visible: text !== ""
    implicitHeight: column.implicitHeight + 2 * column.y
    radius: Theme.controlRadius
    color: Theme.wash(Theme.tone(tone))

    Icon {
        x: Theme.m
        y: 11
        name: notice.visible ? notice.symbol : ""
        color: Theme.tone(notice.tone)
    }
    ColumnLayout {
        id: column
        x: 38
        y: 10
        width: parent.width - x - Theme.m
        spacing: Theme.xs

        Prose {
            words: notice.text
            color: Theme.text
        }
        Loader {
            Layout.fillWidth: true
            visible: active
            active: notice.detail !== ""
            sourceComponent: RowLayout {
                Paragraph {
                    text: qsTr("Reported detail, unverified: %1").arg(notice.detail)
                    size: Theme.small
                    maximumLineCount: 3
                    elide: Text.ElideRight
                }
                CopyButton {
                    value: `${notice.text}\n${notice.detail}`
                    what: qsTr("details")
                }
            }
        }
    }
}
